package engine

// Keys is the operations on an instance's data keys and KEK.
type Keys struct{ handle }
