// Threads that take turns at a Mutex and an RwLock on the heap, beside one that waits for work.
use std::sync::{Arc, Condvar, Mutex, RwLock};
use std::{thread, time::Duration};

fn nap() {
    thread::sleep(Duration::from_millis(20));
}

#[inline(never)]
fn book(ledger: &Mutex<u32>) {
    let _guard = ledger.lock().unwrap();
    nap();
}

#[inline(never)]
fn reindex(index: &RwLock<u32>, writes: bool) {
    if writes {
        let _guard = index.write().unwrap();
        nap();
    } else {
        let _guard = index.read().unwrap();
        nap();
    }
}

fn main() {
    let rounds: u32 = std::env::args().nth(1).unwrap().parse().unwrap();
    let (ledger, index) = (Arc::new(Mutex::new(0)), Arc::new(RwLock::new(0)));
    thread::spawn(|| {
        let (jobs, arrived) = (Mutex::new(0), Condvar::new());
        loop {
            drop(arrived.wait_timeout(jobs.lock().unwrap(), Duration::from_millis(20)));
        }
    });
    let mut workers = Vec::new();
    for number in 0..3 {
        let (ledger, index) = (ledger.clone(), index.clone());
        workers.push(thread::spawn(move || (0..rounds).for_each(|_| book(&ledger))));
        workers.push(thread::spawn(move || {
            for _ in 0..rounds {
                reindex(&index, number > 0);
                nap();
            }
        }));
    }
    println!("ready");
    for worker in workers {
        worker.join().unwrap();
    }
}
