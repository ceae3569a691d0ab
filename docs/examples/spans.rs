// Spans from Rust. Build with: rustc -O spans.rs -L "$(pkg-config --variable=libdir proftop)"
use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::os::raw::c_char;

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

fn compute(millions: u64) {
    let mut sum = 0;
    for step in 0..millions * 1_000_000 {
        unsafe { std::ptr::write_volatile(&mut sum, std::ptr::read_volatile(&sum) ^ step) }
    }
}

fn handle(route: &str, plan: &str, work: u64) {
    let span = Span::begin(&text(route));
    span.tag(&text("plan"), &text(plan));
    compute(work);
}

fn main() {
    for request in 0..100 {
        if request % 10 != 0 {
            handle("/cart", "paid", 2);
        } else {
            handle("/search", "free", 80);
        }
    }
}
