package limit

// Holder is the size of an escrow holder's name. A post-quantum age recipient takes half of it.
const Holder = 4096

// CheckHolder is CheckName for the holder of an escrow copy.
func CheckHolder(holder string) error { return checkLabel("escrow holder", holder, Holder) }
