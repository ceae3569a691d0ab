/* How the `on` tag begins where the target is in the program's own memory. Its name follows. */
#pragma once

#define ON_LOCK "lock "
#define ON_SEMAPHORE "semaphore "
#define ON_BARRIER "barrier "
#define ON_FUTEX "futex "
