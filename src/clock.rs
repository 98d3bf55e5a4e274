//! The monotonic clock. In a browser the standard library has none, so the playground's worker lends its own.

#[cfg(unix)]
pub use std::time::Instant;

#[cfg(target_family = "wasm")]
#[derive(Clone, Copy)]
pub struct Instant(f64);

#[cfg(target_family = "wasm")]
impl Instant {
    pub fn now() -> Instant {
        #[link(wasm_import_module = "worker")]
        unsafe extern "C" {
            safe fn milliseconds() -> f64;
        }
        Instant(milliseconds())
    }

    pub fn elapsed(&self) -> std::time::Duration {
        std::time::Duration::from_secs_f64((Instant::now().0 - self.0) / 1e3)
    }
}
