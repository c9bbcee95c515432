package execserver

import (
	"context"
	"slices"

	"github.com/coder/websocket"
)

// maxFrame is well under the 16 MiB at which Codex drops the connection. A message of several frames may have 64 MiB.
const maxFrame = 4 << 20

// writeInFrames sends one message, in as few frames as it takes.
func writeInFrames(socket *websocket.Conn, data []byte) error {
	ctx := context.Background()
	if len(data) <= maxFrame {
		return socket.Write(ctx, websocket.MessageText, data)
	}
	message, err := socket.Writer(ctx, websocket.MessageText)
	if err != nil {
		return err
	}
	for frame := range slices.Chunk(data, maxFrame) {
		if _, err := message.Write(frame); err != nil {
			return err
		}
	}
	return message.Close()
}
