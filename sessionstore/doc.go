// Package sessionstore keeps sessions in a folder that several processes share.
//
// A session has a [Record] in the folder's manifest, a journal of entries that
// this package does not interpret, and mirrors of any number of transcripts.
// Anyone may read records, with [Store.Get] and [Store.List]. All else needs
// the [Session] that [Store.Acquire] gives to one holder at a time:
//
//	store := sessionstore.Open(dir)
//	session, err := store.Acquire(id)
//	...
//	defer session.Release()
//	rec, err := store.Get(id) // After Acquire, so that nobody changes it.
//	path, err := session.RestoreTranscript(rec, codexHome)
//
// At the end of a turn, call [Session.SaveTranscript] and [Session.Sync] before
// [Session.Put], so that a record never promises more than the disk holds.
//
// All methods are safe for concurrent use. A kill or a full disk costs at most
// the write in progress. docs/session-format.md describes the files.
package sessionstore
