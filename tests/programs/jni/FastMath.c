// What a library built with -ffast-math does as it loads: it has tiny numbers flushed to zero.
__attribute__((constructor)) static void flush_to_zero(void) {
#ifdef __x86_64__
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | 0x8040);
#else
    __builtin_aarch64_set_fpcr(__builtin_aarch64_get_fpcr() | 1 << 24);
#endif
}
