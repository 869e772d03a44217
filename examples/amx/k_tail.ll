; ModuleID = 'k_tail.c'
source_filename = "k_tail.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

; Function Attrs: nounwind uwtable
define dso_local void @kernel(ptr noundef %0, ptr noundef %1, ptr noundef %2, i32 noundef %3, i32 noundef %4, i32 noundef %5) local_unnamed_addr #0 {
  %7 = srem i32 %5, 64
  %8 = trunc nsw i32 %7 to i16
  %9 = icmp sgt i32 %3, 0
  br i1 %9, label %10, label %43

10:                                               ; preds = %6
  %11 = icmp sgt i32 %4, 0
  %12 = sub nsw i32 %5, %7
  %13 = icmp sgt i32 %12, 0
  %14 = shl nsw i32 %4, 2
  %15 = sext i32 %14 to i64
  %16 = sext i32 %5 to i64
  %17 = shl nsw i32 %5, 4
  %18 = sext i32 %17 to i64
  %19 = icmp eq i32 %7, 0
  %20 = getelementptr i8, ptr %0, i64 %16
  %21 = sub nsw i32 0, %7
  %22 = sext i32 %21 to i64
  %23 = getelementptr i8, ptr %20, i64 %22
  %24 = mul nsw i32 %12, %4
  %25 = sext i32 %24 to i64
  %26 = getelementptr inbounds i8, ptr %1, i64 %25
  %27 = trunc nsw i32 %7 to i8
  %28 = sdiv i8 %27, 4
  %29 = sext i8 %28 to i16
  %30 = zext i32 %4 to i64
  %31 = zext nneg i32 %3 to i64
  %32 = sext i32 %4 to i64
  br label %33

33:                                               ; preds = %10, %44
  %34 = phi i64 [ 0, %10 ], [ %45, %44 ]
  br i1 %11, label %35, label %44

35:                                               ; preds = %33
  %36 = mul nsw i64 %34, %16
  %37 = getelementptr inbounds i8, ptr %0, i64 %36
  %38 = getelementptr i8, ptr %23, i64 %36
  %39 = getelementptr inbounds i8, ptr %38, i64 %18
  %40 = mul nuw nsw i64 %34, %32
  %41 = or disjoint i64 %34, 16
  %42 = mul nuw nsw i64 %41, %32
  br label %47

43:                                               ; preds = %44, %6
  ret void

44:                                               ; preds = %123, %33
  %45 = add nuw nsw i64 %34, 32
  %46 = icmp samesign ult i64 %45, %31
  br i1 %46, label %33, label %43, !llvm.loop !8

47:                                               ; preds = %35, %123
  %48 = phi i64 [ 0, %35 ], [ %137, %123 ]
  br i1 %13, label %49, label %52

49:                                               ; preds = %47
  %50 = shl nsw i64 %48, 2
  %51 = getelementptr i8, ptr %1, i64 %50
  br label %57

52:                                               ; preds = %57, %47
  %53 = phi <256 x i32> [ zeroinitializer, %47 ], [ %81, %57 ]
  %54 = phi <256 x i32> [ zeroinitializer, %47 ], [ %77, %57 ]
  %55 = phi <256 x i32> [ zeroinitializer, %47 ], [ %88, %57 ]
  %56 = phi <256 x i32> [ zeroinitializer, %47 ], [ %91, %57 ]
  br i1 %19, label %123, label %95

57:                                               ; preds = %49, %57
  %58 = phi i64 [ 0, %49 ], [ %92, %57 ]
  %59 = phi <256 x i32> [ zeroinitializer, %49 ], [ %91, %57 ]
  %60 = phi <256 x i32> [ zeroinitializer, %49 ], [ %88, %57 ]
  %61 = phi <256 x i32> [ zeroinitializer, %49 ], [ %81, %57 ]
  %62 = phi <256 x i32> [ zeroinitializer, %49 ], [ %77, %57 ]
  %63 = getelementptr inbounds nuw i8, ptr %37, i64 %58
  %64 = mul nuw nsw i64 %58, %30
  %65 = getelementptr i8, ptr %51, i64 %64
  %66 = tail call x86_amx @llvm.x86.tileloadd64.internal(i16 16, i16 64, ptr %65, i64 range(i64 -2147483648, 2147483648) %15)
  %67 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %66)
  %68 = getelementptr inbounds nuw i8, ptr %65, i64 64
  %69 = tail call x86_amx @llvm.x86.tileloadd64.internal(i16 16, i16 64, ptr nonnull %68, i64 range(i64 -2147483648, 2147483648) %15)
  %70 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %69)
  %71 = tail call x86_amx @llvm.x86.tileloadd64.internal(i16 16, i16 64, ptr %63, i64 range(i64 -2147483648, 2147483648) %16)
  %72 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %71)
  %73 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %62)
  %74 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %72)
  %75 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %67)
  %76 = tail call x86_amx @llvm.x86.tdpbssd.internal(i16 16, i16 64, i16 64, x86_amx %73, x86_amx %74, x86_amx %75)
  %77 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %76)
  %78 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %61)
  %79 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %70)
  %80 = tail call x86_amx @llvm.x86.tdpbssd.internal(i16 16, i16 64, i16 64, x86_amx %78, x86_amx %74, x86_amx %79)
  %81 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %80)
  %82 = getelementptr inbounds i8, ptr %63, i64 %18
  %83 = tail call x86_amx @llvm.x86.tileloadd64.internal(i16 16, i16 64, ptr %82, i64 range(i64 -2147483648, 2147483648) %16)
  %84 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %83)
  %85 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %60)
  %86 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %84)
  %87 = tail call x86_amx @llvm.x86.tdpbssd.internal(i16 16, i16 64, i16 64, x86_amx %85, x86_amx %86, x86_amx %75)
  %88 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %87)
  %89 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %59)
  %90 = tail call x86_amx @llvm.x86.tdpbssd.internal(i16 16, i16 64, i16 64, x86_amx %89, x86_amx %86, x86_amx %79)
  %91 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %90)
  %92 = add nuw nsw i64 %58, 64
  %93 = trunc nuw i64 %92 to i32
  %94 = icmp sgt i32 %12, %93
  br i1 %94, label %57, label %52, !llvm.loop !10

95:                                               ; preds = %52
  %96 = shl nsw i64 %48, 2
  %97 = getelementptr inbounds nuw i8, ptr %26, i64 %96
  %98 = tail call x86_amx @llvm.x86.tileloadd64.internal(i16 %29, i16 64, ptr %97, i64 range(i64 -2147483648, 2147483648) %15)
  %99 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %98)
  %100 = getelementptr inbounds nuw i8, ptr %97, i64 64
  %101 = tail call x86_amx @llvm.x86.tileloadd64.internal(i16 %29, i16 64, ptr nonnull %100, i64 range(i64 -2147483648, 2147483648) %15)
  %102 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %101)
  %103 = tail call x86_amx @llvm.x86.tileloadd64.internal(i16 16, i16 %8, ptr nonnull %38, i64 range(i64 -2147483648, 2147483648) %16)
  %104 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %103)
  %105 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %54)
  %106 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %104)
  %107 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %99)
  %108 = tail call x86_amx @llvm.x86.tdpbssd.internal(i16 16, i16 64, i16 %8, x86_amx %105, x86_amx %106, x86_amx %107)
  %109 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %108)
  %110 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %53)
  %111 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %102)
  %112 = tail call x86_amx @llvm.x86.tdpbssd.internal(i16 16, i16 64, i16 %8, x86_amx %110, x86_amx %106, x86_amx %111)
  %113 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %112)
  %114 = tail call x86_amx @llvm.x86.tileloadd64.internal(i16 16, i16 %8, ptr nonnull %39, i64 range(i64 -2147483648, 2147483648) %16)
  %115 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %114)
  %116 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %55)
  %117 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %115)
  %118 = tail call x86_amx @llvm.x86.tdpbssd.internal(i16 16, i16 64, i16 %8, x86_amx %116, x86_amx %117, x86_amx %107)
  %119 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %118)
  %120 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %56)
  %121 = tail call x86_amx @llvm.x86.tdpbssd.internal(i16 16, i16 64, i16 %8, x86_amx %120, x86_amx %117, x86_amx %111)
  %122 = tail call <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx %121)
  br label %123

123:                                              ; preds = %95, %52
  %124 = phi <256 x i32> [ %53, %52 ], [ %113, %95 ]
  %125 = phi <256 x i32> [ %54, %52 ], [ %109, %95 ]
  %126 = phi <256 x i32> [ %55, %52 ], [ %119, %95 ]
  %127 = phi <256 x i32> [ %56, %52 ], [ %122, %95 ]
  %128 = getelementptr i32, ptr %2, i64 %48
  %129 = getelementptr i32, ptr %128, i64 %40
  %130 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %125)
  tail call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %129, i64 range(i64 -2147483648, 2147483648) %15, x86_amx %130)
  %131 = getelementptr inbounds nuw i8, ptr %129, i64 64
  %132 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %124)
  tail call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr nonnull %131, i64 range(i64 -2147483648, 2147483648) %15, x86_amx %132)
  %133 = getelementptr i32, ptr %128, i64 %42
  %134 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %126)
  tail call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %133, i64 range(i64 -2147483648, 2147483648) %15, x86_amx %134)
  %135 = getelementptr inbounds nuw i8, ptr %133, i64 64
  %136 = tail call x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32> %127)
  tail call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr nonnull %135, i64 range(i64 -2147483648, 2147483648) %15, x86_amx %136)
  %137 = add nuw nsw i64 %48, 32
  %138 = trunc nuw i64 %137 to i32
  %139 = icmp sgt i32 %4, %138
  br i1 %139, label %47, label %44, !llvm.loop !11
}

; Function Attrs: nounwind
declare x86_amx @llvm.x86.tileloadd64.internal(i16, i16, ptr, i64) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(none)
declare <256 x i32> @llvm.x86.cast.tile.to.vector.v256i32(x86_amx) #2

; Function Attrs: nounwind
declare x86_amx @llvm.x86.tdpbssd.internal(i16, i16, i16, x86_amx, x86_amx, x86_amx) #1

; Function Attrs: mustprogress nocallback nofree nosync nounwind willreturn memory(none)
declare x86_amx @llvm.x86.cast.vector.to.tile.v256i32(<256 x i32>) #2

; Function Attrs: nounwind
declare void @llvm.x86.tilestored64.internal(i16, i16, ptr, i64, x86_amx) #1

attributes #0 = { nounwind uwtable "min-legal-vector-width"="8192" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+amx-int8,+amx-tile,+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nounwind }
attributes #2 = { mustprogress nocallback nofree nosync nounwind willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.errno.tbaa = !{!4}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{!5, !5, i64 0}
!5 = !{!"int", !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = distinct !{!8, !9}
!9 = !{!"llvm.loop.mustprogress"}
!10 = distinct !{!10, !9}
!11 = distinct !{!11, !9}
