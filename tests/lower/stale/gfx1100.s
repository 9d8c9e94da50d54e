; The control of test_stale_reads.py, which says how it was made. Its faults are its purpose.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
	.amdhsa_code_object_version 5
	.text
	.protected	spin_vote_fence
	.globl	spin_vote_fence
	.p2align	8
	.type	spin_vote_fence,@function
spin_vote_fence:
	s_load_b256 s[0:7], s[0:1], 0x0
	s_waitcnt lgkmcnt(0)
	s_load_b32 s6, s[2:3], 0x0
	s_waitcnt lgkmcnt(0)
	s_cmp_eq_u32 s6, 0
	s_cbranch_scc1 .LBB2_8
	s_cmp_eq_u32 s15, 3
	s_mov_b32 s7, -1
	s_cbranch_scc1 .LBB2_5
	v_mov_b32_e32 v1, 0
.LBB2_3:
	global_load_b32 v2, v1, s[0:1] glc dlc
	s_waitcnt vmcnt(0)
	v_cmp_eq_u32_e32 vcc_lo, 0, v2
	s_cbranch_vccnz .LBB2_3
	buffer_gl1_inv
	buffer_gl0_inv
	s_load_b32 s7, s[2:3], 0x4
	v_mov_b32_e32 v3, 0
	s_waitcnt lgkmcnt(0)
	v_dual_mov_b32 v1, s6 :: v_dual_mov_b32 v2, s7
	s_mov_b32 s7, 0
	global_store_b64 v3, v[1:2], s[4:5]
.LBB2_5:
	s_and_b32 vcc_lo, exec_lo, s7
	s_cbranch_vccz .LBB2_8
	s_mov_b32 s4, exec_lo
	v_cmpx_eq_u32_e32 0, v0
	s_cbranch_execz .LBB2_8
	s_mov_b32 s4, 42
	v_mov_b32_e32 v5, 1
	s_mov_b32 s5, s4
	s_mov_b32 s6, s4
	s_mov_b32 s7, s4
	s_delay_alu instid0(SALU_CYCLE_1)
	v_dual_mov_b32 v0, s4 :: v_dual_mov_b32 v3, s7
	v_dual_mov_b32 v4, 0 :: v_dual_mov_b32 v1, s5
	v_mov_b32_e32 v2, s6
	s_clause 0x7
	global_store_b128 v4, v[0:3], s[2:3]
	global_store_b128 v4, v[0:3], s[2:3] offset:16
	global_store_b128 v4, v[0:3], s[2:3] offset:32
	global_store_b128 v4, v[0:3], s[2:3] offset:48
	global_store_b128 v4, v[0:3], s[2:3] offset:64
	global_store_b128 v4, v[0:3], s[2:3] offset:80
	global_store_b128 v4, v[0:3], s[2:3] offset:96
	global_store_b128 v4, v[0:3], s[2:3] offset:112
	s_waitcnt_vscnt null, 0x0
	buffer_gl1_inv
	buffer_gl0_inv
	global_store_b32 v4, v5, s[0:1]
.LBB2_8:
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel spin_vote_fence
		.amdhsa_kernarg_size 24
		.amdhsa_user_sgpr_count 15
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_wavefront_size32 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_next_free_vgpr 6
		.amdhsa_next_free_sgpr 16
		.amdhsa_reserve_vcc 1
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_inst_pref_size 3
	.end_amdhsa_kernel
	.text
.Lfunc_end2:
	.size	spin_vote_fence, .Lfunc_end2-spin_vote_fence
	.protected	test_once
	.globl	test_once
	.p2align	8
	.type	test_once,@function
test_once:
	s_load_b256 s[0:7], s[0:1], 0x0
	s_waitcnt lgkmcnt(0)
	s_load_b32 s6, s[2:3], 0x0
	s_waitcnt lgkmcnt(0)
	s_cmp_eq_u32 s6, 0
	s_cbranch_scc1 .LBB4_7
	s_cmp_lg_u32 s15, 3
	s_mov_b32 s7, -1
	s_cbranch_scc0 .LBB4_4
	v_mov_b32_e32 v1, 0
	s_mov_b32 s7, 0
	global_load_b32 v2, v1, s[0:1] glc dlc
	s_waitcnt vmcnt(0)
	v_cmp_eq_u32_e32 vcc_lo, 0, v2
	s_cbranch_vccnz .LBB4_4
	buffer_gl1_inv
	buffer_gl0_inv
	s_load_b32 s8, s[2:3], 0x4
	s_waitcnt lgkmcnt(0)
	v_dual_mov_b32 v2, s6 :: v_dual_mov_b32 v3, s8
	global_store_b64 v1, v[2:3], s[4:5]
.LBB4_4:
	s_and_not1_b32 vcc_lo, exec_lo, s7
	s_cbranch_vccnz .LBB4_7
	s_mov_b32 s4, exec_lo
	v_cmpx_eq_u32_e32 0, v0
	s_cbranch_execz .LBB4_7
	s_mov_b32 s4, 42
	v_mov_b32_e32 v5, 1
	s_mov_b32 s5, s4
	s_mov_b32 s6, s4
	s_mov_b32 s7, s4
	s_delay_alu instid0(SALU_CYCLE_1)
	v_dual_mov_b32 v0, s4 :: v_dual_mov_b32 v3, s7
	v_dual_mov_b32 v4, 0 :: v_dual_mov_b32 v1, s5
	v_mov_b32_e32 v2, s6
	s_clause 0x7
	global_store_b128 v4, v[0:3], s[2:3]
	global_store_b128 v4, v[0:3], s[2:3] offset:16
	global_store_b128 v4, v[0:3], s[2:3] offset:32
	global_store_b128 v4, v[0:3], s[2:3] offset:48
	global_store_b128 v4, v[0:3], s[2:3] offset:64
	global_store_b128 v4, v[0:3], s[2:3] offset:80
	global_store_b128 v4, v[0:3], s[2:3] offset:96
	global_store_b128 v4, v[0:3], s[2:3] offset:112
	s_waitcnt_vscnt null, 0x0
	buffer_gl1_inv
	buffer_gl0_inv
	global_store_b32 v4, v5, s[0:1]
.LBB4_7:
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel test_once
		.amdhsa_kernarg_size 24
		.amdhsa_user_sgpr_count 15
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_wavefront_size32 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_next_free_vgpr 6
		.amdhsa_next_free_sgpr 16
		.amdhsa_reserve_vcc 1
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_inst_pref_size 3
	.end_amdhsa_kernel
	.text
.Lfunc_end4:
	.size	test_once, .Lfunc_end4-test_once
	.protected	wide_acquire
	.globl	wide_acquire
	.p2align	8
	.type	wide_acquire,@function
wide_acquire:
	s_load_b256 s[0:7], s[0:1], 0x0
	s_waitcnt lgkmcnt(0)
	s_load_b32 s6, s[2:3], 0x0
	s_waitcnt lgkmcnt(0)
	s_cmp_eq_u32 s6, 0
	s_cbranch_scc1 .LBB5_8
	s_cmp_lg_u32 s15, 3
	s_mov_b32 s7, -1
	s_cbranch_scc0 .LBB5_5
	v_mov_b32_e32 v1, 0
	global_load_b128 v[2:5], v1, s[0:1] glc dlc
	s_waitcnt vmcnt(0)
	v_cmp_eq_u64_e32 vcc_lo, 0, v[2:3]
	buffer_gl1_inv
	buffer_gl0_inv
	s_cbranch_vccnz .LBB5_4
	s_load_b32 s7, s[2:3], 0x4
	s_waitcnt lgkmcnt(0)
	v_dual_mov_b32 v2, s6 :: v_dual_mov_b32 v3, s7
	global_store_b64 v1, v[2:3], s[4:5]
.LBB5_4:
	s_mov_b32 s7, 0
.LBB5_5:
	s_delay_alu instid0(SALU_CYCLE_1)
	s_and_not1_b32 vcc_lo, exec_lo, s7
	s_cbranch_vccnz .LBB5_8
	s_mov_b32 s4, exec_lo
	v_cmpx_eq_u32_e32 0, v0
	s_cbranch_execz .LBB5_8
	s_mov_b32 s4, 42
	v_mov_b32_e32 v5, 1
	s_mov_b32 s5, s4
	s_mov_b32 s6, s4
	s_mov_b32 s7, s4
	s_delay_alu instid0(SALU_CYCLE_1)
	v_dual_mov_b32 v0, s4 :: v_dual_mov_b32 v3, s7
	v_dual_mov_b32 v4, 0 :: v_dual_mov_b32 v1, s5
	v_mov_b32_e32 v2, s6
	s_clause 0x7
	global_store_b128 v4, v[0:3], s[2:3]
	global_store_b128 v4, v[0:3], s[2:3] offset:16
	global_store_b128 v4, v[0:3], s[2:3] offset:32
	global_store_b128 v4, v[0:3], s[2:3] offset:48
	global_store_b128 v4, v[0:3], s[2:3] offset:64
	global_store_b128 v4, v[0:3], s[2:3] offset:80
	global_store_b128 v4, v[0:3], s[2:3] offset:96
	global_store_b128 v4, v[0:3], s[2:3] offset:112
	s_waitcnt_vscnt null, 0x0
	buffer_gl1_inv
	buffer_gl0_inv
	global_store_b32 v4, v5, s[0:1]
.LBB5_8:
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel wide_acquire
		.amdhsa_kernarg_size 24
		.amdhsa_user_sgpr_count 15
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_wavefront_size32 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_next_free_vgpr 6
		.amdhsa_next_free_sgpr 16
		.amdhsa_reserve_vcc 1
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_inst_pref_size 3
	.end_amdhsa_kernel
	.text
.Lfunc_end5:
	.size	wide_acquire, .Lfunc_end5-wide_acquire
	.amdgpu_metadata
---
amdhsa.kernels:
  - .args:
      - .name:           flag
        .offset:         0
        .size:           8
        .value_kind:     by_value
      - .name:           data
        .offset:         8
        .size:           8
        .value_kind:     by_value
      - .name:           out
        .offset:         16
        .size:           8
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 24
    .max_flat_workgroup_size: 1024
    .name:           spin_vote_fence
    .private_segment_fixed_size: 0
    .sgpr_count:     18
    .sgpr_spill_count: 0
    .symbol:         spin_vote_fence.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     6
    .vgpr_spill_count: 0
    .wavefront_size: 32
    .workgroup_processor_mode: 1
  - .args:
      - .name:           flag
        .offset:         0
        .size:           8
        .value_kind:     by_value
      - .name:           data
        .offset:         8
        .size:           8
        .value_kind:     by_value
      - .name:           out
        .offset:         16
        .size:           8
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 24
    .max_flat_workgroup_size: 1024
    .name:           test_once
    .private_segment_fixed_size: 0
    .sgpr_count:     18
    .sgpr_spill_count: 0
    .symbol:         test_once.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     6
    .vgpr_spill_count: 0
    .wavefront_size: 32
    .workgroup_processor_mode: 1
  - .args:
      - .name:           flag
        .offset:         0
        .size:           8
        .value_kind:     by_value
      - .name:           data
        .offset:         8
        .size:           8
        .value_kind:     by_value
      - .name:           out
        .offset:         16
        .size:           8
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 24
    .max_flat_workgroup_size: 1024
    .name:           wide_acquire
    .private_segment_fixed_size: 0
    .sgpr_count:     18
    .sgpr_spill_count: 0
    .symbol:         wide_acquire.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     6
    .vgpr_spill_count: 0
    .wavefront_size: 32
    .workgroup_processor_mode: 1
amdhsa.target:   amdgcn-amd-amdhsa--gfx1100
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
