package readfile

// Description tells the model what the tool does.
const Description = `Reads a text file in the workspace, with any unsaved changes that the user's editor holds. ` +
	`Each line comes as "L<number>: <text>"; the prefix is not part of the file. ` +
	`Slice mode gives a run of lines, and indentation mode the block of code around one line. ` +
	`A line is cut at 500 bytes and the output at 32 KiB; a note in square brackets says what was left out.`

// Schema is the JSON Schema of the tool's arguments, which decode into a [Request].
const Schema = `{
  "type": "object",
  "properties": {
    "file_path": {"type": "string", "description": "The file's path: absolute, or relative to the working directory."},
    "offset": {"type": "integer", "description": "The first line to return, counting from 1. Default 1."},
    "limit": {"type": "integer", "description": "The most lines to return. Default 2000."},
    "mode": {"type": "string", "enum": ["slice", "indentation"], "description": "Default slice."},
    "indentation": {
      "type": "object",
      "description": "Options for indentation mode.",
      "properties": {
        "anchor_line": {"type": "integer", "description": "The line whose enclosing block is wanted. Default: the offset."},
        "max_levels": {"type": "integer", "description": "How many enclosing levels to include. Default 0, which is all."},
        "include_siblings": {"type": "boolean", "description": "Also return the blocks beside the outermost one. Default false."},
        "include_header": {"type": "boolean", "description": "Also return the comments and attributes above the block. Default true."},
        "max_lines": {"type": "integer", "description": "The most lines to return, centred on the anchor. Default: the limit."}
      },
      "additionalProperties": false
    }
  },
  "required": ["file_path"],
  "additionalProperties": false
}`
