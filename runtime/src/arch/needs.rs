//! The functions that the stubs call. The interpreter defines them under these names, and the linker connects the two,
//! so that a crossing between the tiers costs no indirect call. Only machine code passes their arguments.

unsafe extern "C" {
    /// Takes a method, its [`ArgumentRegisters`](super::ArgumentRegisters), the stub's frame and the thread.
    pub(super) fn bromo_call_from_compiled();
    /// Serves the request that compiled code has left in its thread.
    pub(super) fn bromo_serve_request();
}
