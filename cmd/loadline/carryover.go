package main

type carryoverCmd struct{}
