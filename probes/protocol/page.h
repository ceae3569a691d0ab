/* What holds of pages on every processor. Their real size is in processor.h. */
#pragma once

/* Every page's size is a multiple of this, so what lies within such a block lies within a page. */
enum { MIN_PAGE_BYTES = 4096 };
