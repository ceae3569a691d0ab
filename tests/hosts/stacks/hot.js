// Computes in compiled JavaScript, then waits until standard input is closed.
function inner(seed) {
    for (let i = 0; i < 100000; i++) seed = (seed * 31 + i) | 0;
    return seed;
}

function outer() {
    const end = process.cpuUsage().user + 500000;
    for (let seed = 1; process.cpuUsage().user < end; ) seed = inner(seed);
}

outer();
console.log("ready");
process.stdin.resume();
