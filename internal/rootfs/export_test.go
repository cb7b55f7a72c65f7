package rootfs

// SwapWithCheck lets a test act in the moment between the last check and the rename.
func (r *Root) SwapWithCheck(change Change, check func() error) error { return r.swap(change, check) }
