package fleet

import "time"

// answerPause is how long the coordinator holds back a routine answer in a fleet of so many agents.
//
// Each message costs it far more than each record, and an agent waits for one answer before it asks again.
// So the pause keeps the messages of a thousand agents near those of two hundred, whatever their release.
// Orders and changes of stage never wait. The longest pause keeps an agent well short of the second
// of silence at which it doubts its connection.
func answerPause(agents int) time.Duration {
	return min(time.Duration(agents/100)*50*time.Millisecond, 450*time.Millisecond)
}
