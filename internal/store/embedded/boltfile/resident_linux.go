package boltfile

import "syscall"

// releasePages takes a range of a shared mapping of a file, whose content it leaves as it is.
func releasePages(start uintptr, size int) {
	_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, uintptr(size), syscall.MADV_DONTNEED) // only advice
}
