; What llc makes of integer types and intrinsics that CUDA C++ never produces.

target triple = "nvptx64-nvidia-cuda"

define internal { i24, i1, <3 x i8> } @split(i128 %v, i1 %flag) noinline {
  %top = lshr i128 %v, 97
  %narrow = trunc i128 %top to i24
  %bytes = bitcast i24 %narrow to <3 x i8>
  %sum = call <3 x i8> @llvm.uadd.sat.v3i8(<3 x i8> %bytes, <3 x i8> <i8 9, i8 99, i8 199>)
  %not = xor i1 %flag, true
  %r0 = insertvalue { i24, i1, <3 x i8> } poison, i24 %narrow, 0
  %r1 = insertvalue { i24, i1, <3 x i8> } %r0, i1 %not, 1
  %r2 = insertvalue { i24, i1, <3 x i8> } %r1, <3 x i8> %sum, 2
  ret { i24, i1, <3 x i8> } %r2
}

define ptx_kernel void @integers_kernel(ptr addrspace(1) %as, ptr addrspace(1) %bs, ptr addrspace(1) %out) {
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %pa = getelementptr i64, ptr addrspace(1) %as, i32 %t
  %pb = getelementptr i64, ptr addrspace(1) %bs, i32 %t
  %a = load i64, ptr addrspace(1) %pa
  %b = load i64, ptr addrspace(1) %pb
  %a128 = sext i64 %a to i128
  %b128 = zext i64 %b to i128
  %product = mul i128 %a128, %b128
  %cube = mul i128 %product, %product
  %mixed = add i128 %cube, %product
  %checked = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %a, i64 %b)
  %overflow = extractvalue { i64, i1 } %checked, 1
  %parts = call { i24, i1, <3 x i8> } @split(i128 %mixed, i1 %overflow)
  %narrow = extractvalue { i24, i1, <3 x i8> } %parts, 0
  %flag = extractvalue { i24, i1, <3 x i8> } %parts, 1
  %bytes = extractvalue { i24, i1, <3 x i8> } %parts, 2
  %packed = bitcast <3 x i8> %bytes to i24
  %picked = select i1 %flag, i24 %narrow, i24 %packed
  %r0 = sext i24 %picked to i64
  %r1 = call i64 @llvm.fshl.i64(i64 %a, i64 %b, i64 %b)
  %r2 = call i64 @llvm.ssub.sat.i64(i64 %a, i64 %b)
  %a16 = bitcast i64 %a to <4 x i16>
  %b16 = bitcast i64 %b to <4 x i16>
  %least = call <4 x i16> @llvm.smin.v4i16(<4 x i16> %a16, <4 x i16> %b16)
  %turned = shufflevector <4 x i16> %least, <4 x i16> %b16, <4 x i32> <i32 3, i32 5, i32 0, i32 1>
  %r3 = bitcast <4 x i16> %turned to i64
  %a8 = bitcast i64 %a to <8 x i8>
  %b8 = bitcast i64 %b to <8 x i8>
  %less = icmp slt <8 x i8> %a8, %b8
  %times = mul <8 x i8> %a8, %b8
  %blend = select <8 x i1> %less, <8 x i8> %times, <8 x i8> %b8
  %r4 = bitcast <8 x i8> %blend to i64
  %zeros = call i64 @llvm.ctlz.i64(i64 %a, i1 false)
  %swapped = call i64 @llvm.bswap.i64(i64 %b)
  %r5 = add i64 %zeros, %swapped
  %p0 = getelementptr [6 x i64], ptr addrspace(1) %out, i32 %t
  %p1 = getelementptr i64, ptr addrspace(1) %p0, i32 1
  %p2 = getelementptr i64, ptr addrspace(1) %p0, i32 2
  %p3 = getelementptr i64, ptr addrspace(1) %p0, i32 3
  %p4 = getelementptr i64, ptr addrspace(1) %p0, i32 4
  %p5 = getelementptr i64, ptr addrspace(1) %p0, i32 5
  store i64 %r0, ptr addrspace(1) %p0
  store i64 %r1, ptr addrspace(1) %p1
  store i64 %r2, ptr addrspace(1) %p2
  store i64 %r3, ptr addrspace(1) %p3
  store i64 %r4, ptr addrspace(1) %p4, align 1
  store i64 %r5, ptr addrspace(1) %p5, align 2
  ret void
}
