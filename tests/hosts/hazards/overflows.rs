// A thread computes, and then overflows its stack, which Rust reports from a small alternate one.
use std::time::{Duration, Instant};

#[inline(never)]
fn compute() {
    let began = Instant::now();
    while began.elapsed() < Duration::from_millis(700) {}
}

#[inline(never)]
fn descend(depth: u64) -> u64 {
    if depth == u64::MAX {
        return 0;
    }
    let kept = depth;
    descend(depth + 1) ^ unsafe { std::ptr::read_volatile(&kept) }
}

fn main() {
    let thread = std::thread::spawn(|| {
        compute();
        descend(0)
    });
    println!("{:?}", thread.join().ok());
}
