"""How well anchors judge and follow code, and what that costs."""
