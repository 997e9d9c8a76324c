"""Offers to act on what Kith has overheard in a room. `features/listening` sends them and takes the presses.

A feature calls `OfferService.propose` with the words and the buttons, which are its ordinary actions. It registers a
check in `OfferChecks` for the first button's payload, which says whether there is still something to do.
"""
