// Package patch turns old text and a change into new text, and back. Every
// function is pure, and treats text as bytes: what is not UTF-8 passes through.
//
// # Codex's patches
//
// [Parse] reads the format of Codex's apply_patch tool, and [Op.Apply] computes
// one file. Chunks land where Codex would put them, but line 1 can be matched
// after a byte order mark, and a missing final newline stays missing. [Mend]
// makes the same two repairs to a result that Codex computed itself. [Paths]
// guesses which files a text is about to patch.
//
// # Line endings
//
// LF, CRLF and a lone CR each end a line. Some editors show all three as LF and
// hide the byte order mark: [Plain] gives that view of a file, and [Conform]
// carries an edit of the view back to the file's own bytes.
//
// # Changes made meanwhile
//
// [Merge] combines two edits of one text. It also reverses an edit while
// keeping later ones, as Merge(after, before, current). [Unified] shows an edit.
//
// Time and memory are close to linear in the size of the text, whatever it holds.
package patch
