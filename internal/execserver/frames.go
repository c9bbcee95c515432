package execserver

import (
	"context"
	"io"
	"slices"

	"github.com/coder/websocket"
)

// maxFrame is well under the 16 MiB at which Codex drops the connection. A message of several frames may have 64 MiB.
const maxFrame = 4 << 20

// frames is a stream of WebSocket messages.
type frames struct{ socket *websocket.Conn }

func (f frames) Read() ([]byte, error) {
	_, data, err := f.socket.Read(context.Background())
	if websocket.CloseStatus(err) >= 0 {
		err = io.EOF
	}
	return data, err
}

func (f frames) Close() error { return f.socket.CloseNow() }

// Write sends one message, in as few frames as it takes.
func (f frames) Write(data []byte) error {
	ctx := context.Background()
	if len(data) <= maxFrame {
		return f.socket.Write(ctx, websocket.MessageText, data)
	}
	message, err := f.socket.Writer(ctx, websocket.MessageText)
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
