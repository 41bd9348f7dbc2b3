package main

import "golang.org/x/sys/cpu"

func init() {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		simdDot = avx2Dot
	}
}

// avx2Dot needs slices of one length, a positive multiple of 64. It prefetches beyond b.
//
//go:noescape
func avx2Dot(a, b []float32) float32
