/* Zoom and search for svg.c's pictures. */
#pragma once

extern const char svg_script[];
