"""A simulated quarry: blocks, a broker and a real station on emulated hardware."""
