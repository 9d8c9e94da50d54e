; All that the linker must deal with: two kernels, recursion, constants, zeroed and initialised variables,
; addresses in initialisers, and a symbol that is reached through the global offset table.
target triple = "amdgcn-amd-amdhsa"

@table = protected addrspace(4) constant [5 x i32] [i32 5, i32 4, i32 3, i32 9, i32 1]
@text = private unnamed_addr addrspace(4) constant [6 x i8] c"hello\00"
@numbers = protected addrspace(1) global [4 x i32] [i32 1, i32 2, i32 3, i32 4], align 64
@zeros = protected addrspace(1) global [5000 x i32] zeroinitializer, align 256
@hidden = hidden addrspace(1) global i32 7
@open = addrspace(1) global i32 8
@inside = protected addrspace(1) global ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @numbers, i64 8)
@routines = internal addrspace(4) constant [2 x ptr] [ptr @walk, ptr null]
@tile = internal addrspace(3) global [300 x i32] poison

define internal i32 @walk(i32 %n) noinline {
  %done = icmp slt i32 %n, 2
  br i1 %done, label %leaf, label %deeper
leaf:
  %entry = getelementptr i32, ptr addrspace(4) @table, i32 %n
  %found = load i32, ptr addrspace(4) %entry
  ret i32 %found
deeper:
  %less = sub i32 %n, 1
  %rest = call i32 @walk(i32 %less)
  %slot = getelementptr i32, ptr addrspace(1) @zeros, i32 %rest
  %old = load volatile i32, ptr addrspace(1) %slot
  ret i32 %old
}

define protected amdgpu_kernel void @first(ptr addrspace(1) %out, i32 %n) {
  %slot = getelementptr ptr, ptr addrspace(4) @routines, i32 %n
  %routine = load ptr, ptr addrspace(4) %slot
  %from = load ptr addrspace(1), ptr addrspace(1) @inside
  %start = load i32, ptr addrspace(1) %from
  %result = call i32 %routine(i32 %start)
  store i32 %result, ptr addrspace(1) @open
  store ptr addrspace(4) @text, ptr addrspace(1) %out
  ret void
}

define protected amdgpu_kernel void @second(i32 %n) {
  %slot = getelementptr i32, ptr addrspace(3) @tile, i32 %n
  %x = load volatile i32, ptr addrspace(3) %slot
  store i32 %x, ptr addrspace(1) @hidden
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 1, !"amdhsa_code_object_version", i32 500}
