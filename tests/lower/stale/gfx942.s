; The control of test_stale_reads.py, which says how it was made. Its faults are its purpose.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.amdhsa_code_object_version 5
	.text
	.protected	poll_then_cg
	.globl	poll_then_cg
	.p2align	8
	.type	poll_then_cg,@function
poll_then_cg:
	s_load_dwordx8 s[8:15], s[0:1], 0x0
	v_mbcnt_lo_u32_b32 v1, -1, 0
	v_mov_b32_e32 v3, 0
	v_lshlrev_b32_e32 v2, 2, v0
	v_mbcnt_hi_u32_b32 v1, -1, v1
	s_cmp_lg_u32 s2, 3
	s_waitcnt lgkmcnt(0)
	v_lshl_add_u64 v[4:5], s[10:11], 0, v[2:3]
	v_cmp_gt_u32_e64 s[0:1], 32, v1
	v_and_b32_e32 v6, 32, v1
	v_mov_b32_e32 v7, 1
	v_lshlrev_b32_e64 v8, v1, 1
	s_cselect_b64 s[6:7], -1, 0
	v_cmp_eq_u32_e64 s[2:3], 0, v0
	s_mov_b64 s[14:15], 0
	v_mov_b32_e32 v10, 1
	s_mov_b32 s16, 42
	s_branch .LBB3_2
.LBB3_1:
	s_or_b64 exec, exec, s[4:5]
	s_and_b64 s[4:5], exec, s[20:21]
	s_or_b64 s[14:15], s[4:5], s[14:15]
	v_mov_b32_e32 v0, v2
	v_mov_b32_e32 v10, v1
	s_andn2_b64 exec, exec, s[14:15]
	s_cbranch_execz .LBB3_35
.LBB3_2:
	v_cmp_ne_u32_e32 vcc, 0, v10
	v_mov_b32_e32 v11, -2
	s_nop 0
	v_mov_b32_e32 v1, vcc_hi
	v_mov_b32_e32 v2, vcc_lo
	v_cndmask_b32_e64 v2, v1, v2, s[0:1]
	v_cmp_ne_u64_e32 vcc, 0, v[2:3]
	s_and_saveexec_b64 s[18:19], vcc
	s_cbranch_execz .LBB3_10
	v_and_b32_e32 v1, 12, v10
	v_cmp_eq_u32_e32 vcc, 4, v1
	s_nop 1
	v_mov_b32_e32 v1, vcc_hi
	v_mov_b32_e32 v2, vcc_lo
	v_cndmask_b32_e64 v1, v1, v2, s[0:1]
	v_cmp_ne_u32_e32 vcc, 0, v1
	s_and_saveexec_b64 s[20:21], vcc
	s_cbranch_execz .LBB3_9
	v_and_b32_e32 v2, 15, v10
	s_mov_b64 s[4:5], 0
	v_mov_b32_e32 v11, 0
	v_mov_b32_e32 v12, v1
.LBB3_5:
	v_ffbl_b32_e32 v13, v12
	v_or_b32_e32 v13, v13, v6
	v_lshlrev_b32_e32 v13, 2, v13
	ds_bpermute_b32 v13, v13, v2
	s_waitcnt lgkmcnt(0)
	v_cmp_eq_u32_e32 vcc, v2, v13
	s_nop 1
	v_mov_b32_e32 v13, vcc_hi
	v_mov_b32_e32 v14, vcc_lo
	v_cndmask_b32_e64 v13, v13, v14, s[0:1]
	v_bfi_b32 v12, v13, 0, v12
	v_cmp_eq_u32_e32 vcc, 0, v12
	s_or_b64 s[4:5], vcc, s[4:5]
	v_or_b32_e32 v11, v11, v13
	s_andn2_b64 exec, exec, s[4:5]
	s_cbranch_execnz .LBB3_5
	s_or_b64 exec, exec, s[4:5]
	v_add_u32_e32 v2, -1, v2
	v_cmp_gt_u32_e32 vcc, 3, v2
	v_cmp_ne_u32_e64 s[4:5], 0, v11
	s_nop 0
	v_mov_b32_e32 v2, vcc_hi
	v_mov_b32_e32 v12, vcc_lo
	v_cndmask_b32_e64 v2, v2, v12, s[0:1]
	v_cmp_ne_u64_e32 vcc, 0, v[2:3]
	s_or_b64 vcc, s[4:5], vcc
	s_nop 0
	v_cndmask_b32_e32 v1, v1, v11, vcc
	v_and_b32_e32 v1, v8, v1
	v_cmp_ne_u32_e32 vcc, 0, v1
	s_and_saveexec_b64 s[4:5], vcc
	v_and_or_b32 v10, v10, -16, 1
	s_or_b64 exec, exec, s[4:5]
.LBB3_9:
	s_or_b64 exec, exec, s[20:21]
	v_and_b32_e32 v1, 15, v10
	v_add_u32_e32 v1, -1, v1
	v_lshrrev_b32_e32 v2, 4, v10
	v_cmp_gt_u32_e32 vcc, 3, v1
	s_nop 1
	v_cndmask_b32_e32 v11, -1, v2, vcc
.LBB3_10:
	s_or_b64 exec, exec, s[18:19]
	v_cmp_lt_i32_e32 vcc, -1, v11
	s_mov_b64 s[18:19], 0
	s_and_saveexec_b64 s[4:5], vcc
	s_xor_b64 s[4:5], exec, s[4:5]
	s_cbranch_execz .LBB3_31
	v_cmp_lt_i32_e32 vcc, 0, v11
	s_mov_b64 s[20:21], 0
	s_and_saveexec_b64 s[22:23], vcc
	s_xor_b64 s[22:23], exec, s[22:23]
	s_cbranch_execz .LBB3_17
	v_cmp_eq_u32_e32 vcc, 1, v11
	s_mov_b64 s[24:25], 0
	v_mov_b32_e32 v1, v10
	s_and_saveexec_b64 s[20:21], vcc
	s_xor_b64 s[20:21], exec, s[20:21]
	s_cbranch_execz .LBB3_16
	v_and_b32_e32 v1, 1, v9
	v_cmp_ne_u32_e32 vcc, 1, v1
	s_mov_b64 s[24:25], -1
	s_and_saveexec_b64 s[26:27], vcc
	s_xor_b64 s[26:27], exec, s[26:27]
	s_cbranch_execz .LBB3_15
	global_load_dword v1, v[4:5], off
	s_xor_b64 s[24:25], exec, -1
	s_waitcnt vmcnt(0)
	global_store_dwordx2 v3, v[0:1], s[12:13]
.LBB3_15:
	s_or_b64 exec, exec, s[26:27]
	v_mov_b32_e32 v1, 0
	s_and_b64 s[24:25], s[24:25], exec
.LBB3_16:
	s_or_b64 exec, exec, s[20:21]
	s_and_b64 s[20:21], s[24:25], exec
.LBB3_17:
	s_or_saveexec_b64 s[22:23], s[22:23]
	v_mov_b32_e32 v2, v0
	s_xor_b64 exec, exec, s[22:23]
	s_cbranch_execz .LBB3_24
	global_load_dword v1, v3, s[10:11]
	s_waitcnt vmcnt(0)
	v_cmp_ne_u32_e32 vcc, 0, v1
	s_cbranch_vccz .LBB3_21
	s_and_b64 vcc, exec, s[6:7]
	s_cbranch_vccz .LBB3_22
	global_load_dword v2, v[4:5], off
	s_or_b64 s[24:25], s[20:21], exec
	s_waitcnt vmcnt(0)
	global_store_dword v3, v2, s[12:13] offset:8
	s_branch .LBB3_23
.LBB3_21:
	v_mov_b32_e32 v2, v0
	s_mov_b64 s[24:25], s[20:21]
	s_branch .LBB3_23
.LBB3_22:
	s_mov_b64 s[18:19], -1
	s_mov_b64 s[24:25], s[20:21]
.LBB3_23:
	s_andn2_b64 s[20:21], s[20:21], exec
	s_and_b64 s[24:25], s[24:25], exec
	v_mov_b32_e32 v1, 0
	s_and_b64 s[18:19], s[18:19], exec
	s_or_b64 s[20:21], s[20:21], s[24:25]
.LBB3_24:
	s_or_b64 exec, exec, s[22:23]
	v_mov_b32_e32 v11, v9
	s_and_saveexec_b64 s[22:23], s[20:21]
	s_cbranch_execz .LBB3_26
	global_load_dword v1, v3, s[8:9] sc0 sc1
	s_waitcnt vmcnt(0)
	v_cmp_eq_u32_e32 vcc, 0, v1
	s_nop 1
	v_cndmask_b32_e64 v11, 0, 1, vcc
	v_mov_b32_e32 v1, 19
.LBB3_26:
	s_or_b64 exec, exec, s[22:23]
	s_and_saveexec_b64 s[20:21], s[18:19]
	s_cbranch_execz .LBB3_30
	s_and_saveexec_b64 s[22:23], s[2:3]
	s_cbranch_execz .LBB3_29
	s_mov_b32 s17, s16
	s_mov_b32 s18, s16
	s_mov_b32 s19, s16
	v_mov_b64_e32 v[12:13], s[16:17]
	v_mov_b64_e32 v[14:15], s[18:19]
	global_store_dwordx4 v3, v[12:15], s[10:11]
	global_store_dwordx4 v3, v[12:15], s[10:11] offset:16
	global_store_dwordx4 v3, v[12:15], s[10:11] offset:32
	global_store_dwordx4 v3, v[12:15], s[10:11] offset:48
	global_store_dwordx4 v3, v[12:15], s[10:11] offset:64
	global_store_dwordx4 v3, v[12:15], s[10:11] offset:80
	global_store_dwordx4 v3, v[12:15], s[10:11] offset:96
	global_store_dwordx4 v3, v[12:15], s[10:11] offset:112
	buffer_wbl2 sc1
	s_waitcnt vmcnt(0)
	buffer_inv sc1
	global_store_dword v3, v7, s[8:9] sc1
.LBB3_29:
	s_or_b64 exec, exec, s[22:23]
	v_mov_b32_e32 v1, 0
	v_mov_b32_e32 v11, v9
	v_mov_b32_e32 v2, v0
.LBB3_30:
	s_or_b64 exec, exec, s[20:21]
	s_mov_b64 s[18:19], exec
	v_mov_b32_e32 v9, v11
.LBB3_31:
	s_andn2_saveexec_b64 s[4:5], s[4:5]
	v_cmp_ne_u32_e32 vcc, -2, v11
	s_andn2_b64 s[18:19], s[18:19], exec
	s_and_b64 s[20:21], vcc, exec
	s_or_b64 s[18:19], s[18:19], s[20:21]
	v_mov_b32_e32 v1, v10
	v_mov_b32_e32 v2, v0
	s_or_b64 exec, exec, s[4:5]
	s_mov_b64 s[20:21], -1
	s_and_saveexec_b64 s[4:5], s[18:19]
	s_cbranch_execz .LBB3_1
	s_xor_b64 s[20:21], exec, -1
	s_branch .LBB3_1
.LBB3_35:
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel poll_then_cg
		.amdhsa_kernarg_size 24
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_next_free_vgpr 16
		.amdhsa_next_free_sgpr 28
		.amdhsa_accum_offset 16
		.amdhsa_reserve_vcc 1
		.amdhsa_reserve_xnack_mask 1
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
	.end_amdhsa_kernel
	.text
.Lfunc_end3:
	.size	poll_then_cg, .Lfunc_end3-poll_then_cg
	.protected	test_once
	.globl	test_once
	.p2align	8
	.type	test_once,@function
test_once:
	s_load_dwordx8 s[4:11], s[0:1], 0x0
	s_waitcnt lgkmcnt(0)
	s_load_dword s3, s[6:7], 0x0
	s_waitcnt lgkmcnt(0)
	s_cmp_eq_u32 s3, 0
	s_cbranch_scc1 .LBB4_8
	s_cmp_lg_u32 s2, 3
	s_mov_b64 s[0:1], -1
	s_cbranch_scc0 .LBB4_5
	v_mov_b32_e32 v1, 0
	global_load_dword v2, v1, s[4:5] sc0 sc1
	s_waitcnt vmcnt(0)
	v_cmp_eq_u32_e32 vcc, 0, v2
	s_cbranch_vccnz .LBB4_4
	buffer_wbl2 sc1
	buffer_inv sc1
	s_load_dword s0, s[6:7], 0x4
	v_mov_b32_e32 v2, s3
	s_waitcnt lgkmcnt(0)
	v_mov_b32_e32 v3, s0
	global_store_dwordx2 v1, v[2:3], s[8:9]
.LBB4_4:
	s_mov_b64 s[0:1], 0
.LBB4_5:
	s_andn2_b64 vcc, exec, s[0:1]
	s_cbranch_vccnz .LBB4_8
	v_cmp_eq_u32_e32 vcc, 0, v0
	s_and_saveexec_b64 s[0:1], vcc
	s_cbranch_execz .LBB4_8
	s_mov_b32 s0, 42
	s_mov_b32 s2, s0
	s_mov_b32 s3, s0
	s_mov_b32 s1, s0
	v_mov_b64_e32 v[4:5], s[2:3]
	v_mov_b32_e32 v0, 0
	v_mov_b64_e32 v[2:3], s[0:1]
	v_mov_b32_e32 v1, 1
	global_store_dwordx4 v0, v[2:5], s[6:7]
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:16
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:32
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:48
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:64
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:80
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:96
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:112
	buffer_wbl2 sc1
	s_waitcnt vmcnt(0)
	buffer_inv sc1
	global_store_dword v0, v1, s[4:5] sc1
.LBB4_8:
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel test_once
		.amdhsa_kernarg_size 24
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_next_free_vgpr 6
		.amdhsa_next_free_sgpr 12
		.amdhsa_accum_offset 8
		.amdhsa_reserve_vcc 1
		.amdhsa_reserve_xnack_mask 1
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
	.end_amdhsa_kernel
	.text
.Lfunc_end4:
	.size	test_once, .Lfunc_end4-test_once
	.protected	wide_acquire
	.globl	wide_acquire
	.p2align	8
	.type	wide_acquire,@function
wide_acquire:
	s_load_dwordx8 s[4:11], s[0:1], 0x0
	s_waitcnt lgkmcnt(0)
	s_load_dword s3, s[6:7], 0x0
	s_waitcnt lgkmcnt(0)
	s_cmp_eq_u32 s3, 0
	s_cbranch_scc1 .LBB5_7
	s_cmp_lg_u32 s2, 3
	s_mov_b64 s[0:1], -1
	s_cbranch_scc0 .LBB5_4
	v_mov_b32_e32 v1, 0
	global_load_dwordx4 v[2:5], v1, s[4:5] sc0 sc1
	s_waitcnt vmcnt(0)
	s_mov_b64 s[0:1], 0
	v_cmp_eq_u64_e32 vcc, 0, v[2:3]
	buffer_inv sc1
	s_cbranch_vccnz .LBB5_4
	s_load_dword s2, s[6:7], 0x4
	v_mov_b32_e32 v2, s3
	s_waitcnt lgkmcnt(0)
	v_mov_b32_e32 v3, s2
	global_store_dwordx2 v1, v[2:3], s[8:9]
.LBB5_4:
	s_andn2_b64 vcc, exec, s[0:1]
	s_cbranch_vccnz .LBB5_7
	v_cmp_eq_u32_e32 vcc, 0, v0
	s_and_saveexec_b64 s[0:1], vcc
	s_cbranch_execz .LBB5_7
	s_mov_b32 s0, 42
	s_mov_b32 s2, s0
	s_mov_b32 s3, s0
	s_mov_b32 s1, s0
	v_mov_b64_e32 v[4:5], s[2:3]
	v_mov_b32_e32 v0, 0
	v_mov_b64_e32 v[2:3], s[0:1]
	v_mov_b32_e32 v1, 1
	global_store_dwordx4 v0, v[2:5], s[6:7]
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:16
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:32
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:48
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:64
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:80
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:96
	global_store_dwordx4 v0, v[2:5], s[6:7] offset:112
	buffer_wbl2 sc1
	s_waitcnt vmcnt(0)
	buffer_inv sc1
	global_store_dword v0, v1, s[4:5] sc1
.LBB5_7:
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel wide_acquire
		.amdhsa_kernarg_size 24
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_next_free_vgpr 6
		.amdhsa_next_free_sgpr 12
		.amdhsa_accum_offset 8
		.amdhsa_reserve_vcc 1
		.amdhsa_reserve_xnack_mask 1
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
	.end_amdhsa_kernel
	.text
.Lfunc_end5:
	.size	wide_acquire, .Lfunc_end5-wide_acquire
	.protected	chain
	.globl	chain
	.p2align	8
	.type	chain,@function
chain:
	s_load_dwordx2 s[0:1], s[0:1], 0x0
	v_mov_b32_e32 v1, 8
	v_cmp_eq_u32_e32 vcc, 0, v0
	v_mbcnt_lo_u32_b32 v0, -1, 0
	s_waitcnt lgkmcnt(0)
	v_mov_b64_e32 v[2:3], s[0:1]
	v_mbcnt_hi_u32_b32 v0, -1, v0
	s_cmp_eq_u32 s2, 0
	v_mad_u64_u32 v[2:3], s[0:1], s2, v1, v[2:3]
	v_mov_b32_e32 v1, 0
	v_and_b32_e32 v8, 32, v0
	s_cselect_b64 s[6:7], -1, 0
	s_cmp_lg_u32 s2, 0
	v_cmp_gt_u32_e64 s[0:1], 32, v0
	v_lshlrev_b32_e64 v9, v0, 1
	s_cselect_b64 s[8:9], -1, 0
	v_lshlrev_b32_e32 v10, 2, v8
	s_mov_b64 s[10:11], 0
	v_mov_b32_e32 v12, 1
	v_mov_b32_e32 v4, 1
	v_mov_b32_e32 v5, v1
	v_mov_b32_e32 v6, 2
	v_mov_b32_e32 v7, v1
	v_mov_b32_e32 v11, 0
	v_mov_b32_e32 v15, 0
	v_mov_b32_e32 v14, 0
	s_branch .LBB6_2
.LBB6_1:
	s_or_b64 exec, exec, s[4:5]
	s_and_b64 s[2:3], exec, s[2:3]
	s_or_b64 s[10:11], s[2:3], s[10:11]
	v_mov_b32_e32 v13, v17
	v_mov_b32_e32 v15, v18
	v_mov_b32_e32 v14, v19
	v_mov_b32_e32 v12, v16
	s_andn2_b64 exec, exec, s[10:11]
	s_cbranch_execz .LBB6_34
.LBB6_2:
	v_cmp_ne_u32_e64 s[2:3], 0, v12
	s_nop 1
	v_mov_b32_e32 v0, s3
	v_mov_b32_e32 v16, s2
	v_cndmask_b32_e64 v17, v0, v16, s[0:1]
	v_cmp_ne_u32_e64 s[2:3], 0, v17
	v_mov_b32_e32 v0, -2
	s_and_saveexec_b64 s[12:13], s[2:3]
	s_cbranch_execz .LBB6_10
	v_and_b32_e32 v0, 12, v12
	v_cmp_eq_u32_e64 s[2:3], 4, v0
	s_nop 1
	v_mov_b32_e32 v0, s3
	v_mov_b32_e32 v16, s2
	v_cndmask_b32_e64 v18, v0, v16, s[0:1]
	v_cmp_ne_u32_e64 s[2:3], 0, v18
	s_and_saveexec_b64 s[14:15], s[2:3]
	s_cbranch_execz .LBB6_9
	v_and_b32_e32 v16, 15, v12
	s_mov_b64 s[16:17], 0
	v_mov_b32_e32 v19, 0
	v_mov_b32_e32 v0, v18
.LBB6_5:
	v_ffbl_b32_e32 v20, v0
	v_or_b32_e32 v20, v20, v8
	v_lshlrev_b32_e32 v20, 2, v20
	ds_bpermute_b32 v21, v20, v16
	ds_bpermute_b32 v20, v20, v14
	s_waitcnt lgkmcnt(1)
	v_cmp_eq_u32_e64 s[2:3], v16, v21
	s_waitcnt lgkmcnt(0)
	v_cmp_eq_u32_e64 s[4:5], v14, v20
	s_and_b64 s[2:3], s[2:3], s[4:5]
	v_cndmask_b32_e64 v21, 0, 1, s[2:3]
	v_cmp_ne_u32_e64 s[2:3], 0, v21
	v_and_b32_e32 v20, v20, v17
	s_nop 0
	v_mov_b32_e32 v21, s3
	v_mov_b32_e32 v22, s2
	v_cndmask_b32_e64 v21, v21, v22, s[0:1]
	v_not_b32_e32 v22, v21
	v_and_b32_e32 v20, v20, v22
	v_and_b32_e32 v0, v0, v22
	v_cmp_eq_u32_e64 s[2:3], 0, v20
	s_nop 1
	v_cndmask_b32_e64 v20, 0, v21, s[2:3]
	v_cmp_eq_u32_e64 s[2:3], 0, v0
	s_or_b64 s[16:17], s[2:3], s[16:17]
	v_or_b32_e32 v19, v20, v19
	s_andn2_b64 exec, exec, s[16:17]
	s_cbranch_execnz .LBB6_5
	s_or_b64 exec, exec, s[16:17]
	v_add_u32_e32 v0, -1, v16
	v_cmp_gt_u32_e64 s[2:3], 3, v0
	v_cmp_ne_u32_e64 s[4:5], 0, v19
	s_nop 0
	v_mov_b32_e32 v0, s3
	v_mov_b32_e32 v17, s2
	v_cndmask_b32_e64 v0, v0, v17, s[0:1]
	v_cmp_ne_u64_e64 s[2:3], 0, v[0:1]
	ds_bpermute_b32 v0, v10, v15
	s_or_b64 s[2:3], s[4:5], s[2:3]
	v_cndmask_b32_e64 v17, v18, v19, s[2:3]
	v_and_b32_e32 v18, v9, v17
	v_cmp_ne_u32_e64 s[2:3], 0, v15
	v_cmp_ne_u32_e64 s[4:5], 0, v18
	s_and_saveexec_b64 s[16:17], s[4:5]
	s_cbranch_execz .LBB6_8
	v_mov_b32_e32 v11, s3
	v_mov_b32_e32 v18, s2
	v_cndmask_b32_e64 v11, v11, v18, s[0:1]
	v_and_b32_e32 v11, v14, v11
	v_and_b32_e32 v11, v11, v17
	v_cmp_eq_u32_e64 s[2:3], 5, v16
	v_and_or_b32 v12, v12, -16, 1
	s_waitcnt lgkmcnt(0)
	v_cndmask_b32_e64 v11, v0, v11, s[2:3]
.LBB6_8:
	s_or_b64 exec, exec, s[16:17]
.LBB6_9:
	s_or_b64 exec, exec, s[14:15]
	s_waitcnt lgkmcnt(0)
	v_and_b32_e32 v0, 15, v12
	v_add_u32_e32 v0, -1, v0
	v_lshrrev_b32_e32 v16, 4, v12
	v_cmp_gt_u32_e64 s[2:3], 3, v0
	s_nop 1
	v_cndmask_b32_e64 v0, -1, v16, s[2:3]
.LBB6_10:
	s_or_b64 exec, exec, s[12:13]
	v_cmp_lt_i32_e64 s[2:3], 0, v0
	s_mov_b64 s[4:5], 0
	s_mov_b64 s[18:19], 0
	s_mov_b64 s[14:15], 0
	s_mov_b64 s[12:13], 0
	s_and_saveexec_b64 s[16:17], s[2:3]
	s_xor_b64 s[16:17], exec, s[16:17]
	s_cbranch_execz .LBB6_18
	v_cmp_lt_i32_e64 s[2:3], 1, v0
	s_and_saveexec_b64 s[20:21], s[2:3]
	s_xor_b64 s[20:21], exec, s[20:21]
	s_cbranch_execz .LBB6_15
	v_cmp_eq_u32_e64 s[2:3], 2, v0
	s_mov_b64 s[12:13], -1
	s_and_saveexec_b64 s[22:23], s[2:3]
	s_xor_b64 s[22:23], exec, s[22:23]
	v_and_b32_e32 v16, 1, v13
	v_cmp_eq_u32_e64 s[2:3], 1, v16
	s_mov_b64 s[14:15], exec
	s_xor_b64 s[12:13], exec, -1
	s_and_b64 s[18:19], s[2:3], exec
	s_or_b64 exec, exec, s[22:23]
	s_and_b64 s[12:13], s[12:13], exec
	s_and_b64 s[14:15], s[14:15], exec
	s_and_b64 s[18:19], s[18:19], exec
.LBB6_15:
	s_or_saveexec_b64 s[20:21], s[20:21]
	v_mov_b32_e32 v16, v12
	v_mov_b32_e32 v17, v13
	s_xor_b64 exec, exec, s[20:21]
	v_cmp_ne_u32_e64 s[2:3], 0, v11
	v_mov_b32_e32 v16, 35
	s_or_b64 s[12:13], s[12:13], exec
	v_cndmask_b32_e64 v17, 0, 1, s[2:3]
	s_or_b64 exec, exec, s[20:21]
	s_and_b64 s[12:13], s[12:13], exec
	s_and_b64 s[14:15], s[14:15], exec
	s_and_b64 s[18:19], s[18:19], exec
.LBB6_18:
	s_andn2_saveexec_b64 s[16:17], s[16:17]
	s_cbranch_execz .LBB6_24
	v_cmp_lt_i32_e64 s[2:3], -1, v0
	s_mov_b64 s[4:5], -1
	s_mov_b64 s[20:21], s[18:19]
	s_mov_b64 s[22:23], s[14:15]
	s_and_saveexec_b64 s[24:25], s[2:3]
	s_xor_b64 s[2:3], exec, s[24:25]
	s_cbranch_execz .LBB6_23
	s_and_saveexec_b64 s[4:5], vcc
	s_cbranch_execz .LBB6_22
	global_store_dwordx2 v[2:3], v[4:5], off offset:8
.LBB6_22:
	s_or_b64 exec, exec, s[4:5]
	s_andn2_b64 s[20:21], s[14:15], exec
	s_and_b64 s[22:23], s[6:7], exec
	s_or_b64 s[22:23], s[20:21], s[22:23]
	s_andn2_b64 s[20:21], s[18:19], exec
	s_and_b64 s[24:25], s[8:9], exec
	s_xor_b64 s[4:5], exec, -1
	s_or_b64 s[20:21], s[20:21], s[24:25]
.LBB6_23:
	s_or_b64 exec, exec, s[2:3]
	s_andn2_b64 s[2:3], s[14:15], exec
	s_and_b64 s[14:15], s[22:23], exec
	s_or_b64 s[14:15], s[2:3], s[14:15]
	s_andn2_b64 s[2:3], s[18:19], exec
	s_and_b64 s[18:19], s[20:21], exec
	s_and_b64 s[4:5], s[4:5], exec
	s_or_b64 s[18:19], s[2:3], s[18:19]
.LBB6_24:
	s_or_b64 exec, exec, s[16:17]
	v_mov_b32_e32 v19, v14
	v_mov_b32_e32 v18, v15
	v_mov_b32_e32 v20, v16
	v_mov_b32_e32 v21, v14
	s_and_saveexec_b64 s[16:17], s[18:19]
	s_cbranch_execz .LBB6_26
	global_load_dwordx2 v[22:23], v[2:3], off sc0 sc1
	s_waitcnt vmcnt(0)
	v_mov_b32_e32 v16, 21
	v_mov_b32_e32 v19, -1
	v_mov_b32_e32 v20, 21
	v_mov_b32_e32 v21, -1
	s_or_b64 s[12:13], s[12:13], exec
	s_andn2_b64 s[14:15], s[14:15], exec
	v_mov_b32_e32 v17, v13
	v_cmp_eq_u64_e64 s[2:3], 0, v[22:23]
	s_nop 1
	v_cndmask_b32_e64 v18, 0, 1, s[2:3]
.LBB6_26:
	s_or_b64 exec, exec, s[16:17]
	s_and_saveexec_b64 s[2:3], s[14:15]
	s_cbranch_execz .LBB6_30
	s_and_saveexec_b64 s[14:15], vcc
	s_cbranch_execz .LBB6_29
	global_store_dwordx2 v[2:3], v[6:7], off offset:8
.LBB6_29:
	s_or_b64 exec, exec, s[14:15]
	v_mov_b32_e32 v16, 0
	v_mov_b32_e32 v20, 0
	s_or_b64 s[12:13], s[12:13], exec
	v_mov_b32_e32 v19, v14
	v_mov_b32_e32 v18, v15
	v_mov_b32_e32 v17, v13
	v_mov_b32_e32 v21, v14
.LBB6_30:
	s_or_b64 exec, exec, s[2:3]
	s_and_saveexec_b64 s[2:3], s[4:5]
	s_xor_b64 s[4:5], exec, s[2:3]
	s_cbranch_execz .LBB6_32
	v_cmp_ne_u32_e64 s[2:3], -2, v0
	s_andn2_b64 s[12:13], s[12:13], exec
	s_and_b64 s[2:3], s[2:3], exec
	s_or_b64 s[12:13], s[12:13], s[2:3]
	v_mov_b32_e32 v16, v12
	v_mov_b32_e32 v19, v14
	v_mov_b32_e32 v18, v15
	v_mov_b32_e32 v17, v13
	v_mov_b32_e32 v20, v12
	v_mov_b32_e32 v21, v14
.LBB6_32:
	s_or_b64 exec, exec, s[4:5]
	s_mov_b64 s[2:3], -1
	s_and_saveexec_b64 s[4:5], s[12:13]
	s_cbranch_execz .LBB6_1
	s_xor_b64 s[2:3], exec, -1
	v_mov_b32_e32 v16, v20
	v_mov_b32_e32 v19, v21
	s_branch .LBB6_1
.LBB6_34:
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel chain
		.amdhsa_kernarg_size 8
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_next_free_vgpr 24
		.amdhsa_next_free_sgpr 26
		.amdhsa_accum_offset 24
		.amdhsa_reserve_vcc 1
		.amdhsa_reserve_xnack_mask 1
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
	.end_amdhsa_kernel
	.text
.Lfunc_end6:
	.size	chain, .Lfunc_end6-chain
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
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
    .name:           poll_then_cg
    .private_segment_fixed_size: 0
    .sgpr_count:     34
    .sgpr_spill_count: 0
    .symbol:         poll_then_cg.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     16
    .vgpr_spill_count: 0
    .wavefront_size: 64
  - .agpr_count:     0
    .args:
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
    .wavefront_size: 64
  - .agpr_count:     0
    .args:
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
    .wavefront_size: 64
  - .agpr_count:     0
    .args:
      - .name:           tiles
        .offset:         0
        .size:           8
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 8
    .max_flat_workgroup_size: 1024
    .name:           chain
    .private_segment_fixed_size: 0
    .sgpr_count:     32
    .sgpr_spill_count: 0
    .symbol:         chain.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     24
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx942
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
