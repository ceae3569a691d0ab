"""Programs with a planted fault, their healthy twins, and what `proftop why` must say of each."""
