"""An asyncio server in which one coroutine blocks, and another waits as it should.

For each line of input it runs both, and prints how many milliseconds the first one blocked.
"""

import asyncio
import sys
import time


async def load_settings():
    began = time.monotonic()
    time.sleep(0.4)
    return 1000 * (time.monotonic() - began)


async def wait_politely():
    for _ in range(30):
        await asyncio.sleep(0.01)


async def main():
    server = await asyncio.start_server(lambda *_: None, "127.0.0.1", 0)
    loop = asyncio.get_running_loop()
    print("ready", flush=True)
    while await loop.run_in_executor(None, sys.stdin.readline):
        await wait_politely()
        print(await load_settings(), flush=True)
    server.close()


asyncio.run(main())
