; A loop with two entries, which threads enter and leave at different points; then a barrier.

target triple = "nvptx64-nvidia-cuda"

@exchange = internal addrspace(3) global [96 x i32] undef, align 4

define ptx_kernel void @irreducible(ptr %xs, ptr %out) {
entry:
  %t = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %px = getelementptr i32, ptr %xs, i32 %t
  %x = load i32, ptr %px
  %budget = urem i32 %x, 23
  %negative = icmp slt i32 %x, 0
  br i1 %negative, label %ping, label %pong

ping:
  %a = phi i32 [ %x, %entry ], [ %b2, %pong ], [ %a2, %again ]
  %i = phi i32 [ %budget, %entry ], [ %j1, %pong ], [ %i1, %again ]
  %a1 = mul i32 %a, 1664525
  %a2 = add i32 %a1, %t
  %i1 = sub i32 %i, 1
  %spent = icmp slt i32 %i1, 0
  br i1 %spent, label %done, label %again

again:
  %high = icmp ugt i32 %a2, -1500000000
  br i1 %high, label %ping, label %pong

pong:
  %b = phi i32 [ %x, %entry ], [ %a2, %again ]
  %j = phi i32 [ %budget, %entry ], [ %i1, %again ]
  %b1 = lshr i32 %b, 7
  %b2 = xor i32 %b1, %b
  %j1 = sub i32 %j, 2
  %more = icmp sgt i32 %j1, 0
  br i1 %more, label %ping, label %done

done:
  %r = phi i32 [ %a2, %ping ], [ %b2, %pong ]
  %mine = getelementptr i32, ptr addrspace(3) @exchange, i32 %t
  store i32 %r, ptr addrspace(3) %mine
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  %mirror = sub i32 95, %t
  %theirs = getelementptr i32, ptr addrspace(3) @exchange, i32 %mirror
  %other = load i32, ptr addrspace(3) %theirs
  %difference = sub i32 %other, %x
  %po = getelementptr i32, ptr %out, i32 %t
  store i32 %difference, ptr %po
  ret void
}
