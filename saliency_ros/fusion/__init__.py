"""From three maps to one."""
