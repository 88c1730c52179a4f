"""Features from frozen speech encoders. Computing them needs the `pretrained` extra."""
