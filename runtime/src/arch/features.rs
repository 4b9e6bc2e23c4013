//! Instructions that not every processor of the kind has.

/// Runs `body`, if it is inlined, with `mul_add` as one instruction. `None` if the processor has no such thing.
#[inline(always)]
pub fn with_fused_multiply_add<R>(body: impl FnOnce() -> R) -> Option<R> {
    #[cfg(target_arch = "x86_64")]
    {
        #[target_feature(enable = "fma")]
        fn run<R>(body: impl FnOnce() -> R) -> R {
            body()
        }
        // SAFETY: the processor has the instruction.
        is_x86_feature_detected!("fma").then(|| unsafe { run(body) })
    }
    #[cfg(target_arch = "aarch64")]
    Some(body())
}
