package main

type simCmd struct{}
