package base

import "strings"

// Problem returns the message of an [ErrInvalid] without its kind, to be quoted in another such error.
func Problem(err error) string { return strings.TrimPrefix(err.Error(), ErrInvalid.Error()+": ") }
