{.warning[UnusedImport]: off.}
import ./test_arithmetic,
       ./test_buffers, ./test_builders, ./test_graphs, ./test_launch, ./test_memory, ./test_ops,
       ./test_profiles, ./test_stages, ./test_tensors, ./test_textures
