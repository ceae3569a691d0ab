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

#[inline(never)]
fn migrate(table: &RwLock<u32>) {
    let _guard = table.write().unwrap();
    nap();
}

#[inline(never)]
fn vacuum(table: &RwLock<u32>) {
    let mut guard = table.write().unwrap();
    nap();
    *guard += 1;
}

// Returns the address of a lock that has been contended and freed.
fn use_once(work: fn(&RwLock<u32>)) -> usize {
    let table = Box::new(([0u8; 300], RwLock::new(0)));
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| work(&table.1));
        }
    });
    &table.1 as *const _ as usize
}

fn main() {
    assert_eq!(use_once(migrate), use_once(vacuum));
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
