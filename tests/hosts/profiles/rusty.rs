// Keeps 10 MB in a Vec, and waits for a Mutex whose holder sleeps.
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

#[no_mangle]
#[inline(never)]
pub fn keeps() -> &'static mut [u8] {
    vec![1; 10_000_000].leak()
}

#[no_mangle]
#[inline(never)]
pub fn waits(lock: &Mutex<()>) {
    let began = Instant::now();
    drop(lock.lock());
    println!("waited {}", began.elapsed().as_secs_f64());
}

fn main() {
    println!("kept at {:p}", keeps().as_ptr());
    let lock = Arc::new(Mutex::new(()));
    let (held, other) = (lock.lock(), lock.clone());
    let waiter = thread::spawn(move || waits(&other));
    thread::sleep(Duration::from_millis(500));
    drop(held);
    waiter.join().unwrap();
}
