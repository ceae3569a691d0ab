/* The save key. */
#pragma once

struct viewer;

void saving_begin(struct viewer *viewer);
