"""When a fact changes, whatever rests on it is changed too, or its owner is asked.

`detection.py` notes a `ThingDoubt` on each thing that may be affected, in the change's own transaction. A job in
`settling.py` then clears the doubt, changes the thing or asks. Until then, `delivery.py` warns whoever gets the thing.
"""
