//! Gives freed memory back to the system.

/// By itself glibc returns only the top of the heap. Without this call, the memory that a list of large
/// objects once needed would stay resident for ever.
pub fn release_free_memory() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    #[allow(unsafe_code, reason = "malloc_trim takes no pointer, and touches only memory that is free")]
    unsafe {
        libc::malloc_trim(0);
    }
}
