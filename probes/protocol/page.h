/* The size of a page, for the probes and the collector alike. */
#pragma once

enum { PAGE_BYTES = 4096 };
