package main

// heldOut returns the engines that were written after the estimator was fixed.
func heldOut() []model { return nil }
