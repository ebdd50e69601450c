package api

// OpenConversation appends what precedes the first message of a user: the system prompt, a JSON string or nil, where the API takes it.
func (f Form) OpenConversation(buf, system []byte) []byte {
	if system != nil && f.api.systemField != "" {
		buf, system = append(append(append(AppendString(buf, f.api.systemField), ':'), system...), ','), nil
	}
	if buf = append(f.OpenMessages(buf), '['); system != nil {
		buf = append(append(append(buf, `{"role":"system","content":`...), system...), "},"...)
	}
	return buf
}
