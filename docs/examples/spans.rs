// Spans from Rust. Build with: rustc -O spans.rs -L "$(pkg-config --variable=libdir proftop)"
use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::os::raw::c_char;
use std::time::{Duration, Instant};

#[link(name = "proftop")]
extern "C" {
    fn proftop_span_begin(name: *const c_char);
    fn proftop_span_end();
    fn proftop_tag(key: *const c_char, value: *const c_char);
}

/// Ends when it is dropped. A span belongs to a thread, so this is not `Send`. Do not hold one
/// across an `.await`.
struct Span(PhantomData<*const ()>);

impl Span {
    fn begin(name: &CStr) -> Span {
        unsafe { proftop_span_begin(name.as_ptr()) };
        Span(PhantomData)
    }

    fn tag(&self, key: &CStr, value: &CStr) {
        unsafe { proftop_tag(key.as_ptr(), value.as_ptr()) }
    }
}

impl Drop for Span {
    fn drop(&mut self) {
        unsafe { proftop_span_end() }
    }
}

fn text(text: &str) -> CString {
    CString::new(text).unwrap()
}

fn handle(route: &str, plan: &str, milliseconds: u64) {
    let span = Span::begin(&text(route));
    span.tag(&text("plan"), &text(plan));
    let end = Instant::now() + Duration::from_millis(milliseconds);
    while Instant::now() < end {}
}

fn main() {
    for request in 0..100 {
        if request % 10 != 0 {
            handle("/cart", "paid", 1);
        } else {
            handle("/search", "free", 40);
        }
    }
}
