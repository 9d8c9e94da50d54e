{.warning[UnusedImport]: off.}
import ./test_buffers, ./test_launch, ./test_stages
