package main

type keygenCmd struct{}
