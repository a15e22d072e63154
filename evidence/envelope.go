package evidence

import (
	"crypto/ed25519"
	"encoding/base64"
	"fmt"
)

// envelope is DSSE's. Its reference library is used in the tests only, because
// it links an SSH implementation that every launch would have to initialise.
type envelope struct {
	PayloadType string      `json:"payloadType"`
	Payload     string      `json:"payload"`
	Signatures  []signature `json:"signatures"`
}

type signature struct {
	KeyID string `json:"keyid"`
	Sig   string `json:"sig"`
}

// signedBytes is the pre-authentication encoding, which binds the payload to its type.
func signedBytes(payloadType string, payload []byte) []byte {
	return fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(payloadType), payloadType, len(payload), payload)
}

func (s *Signer) envelop(payloadType string, payload []byte) envelope {
	encode := base64.StdEncoding.EncodeToString
	return envelope{payloadType, encode(payload), []signature{{s.Public().ID(), encode(ed25519.Sign(s.key, signedBytes(payloadType, payload)))}}}
}

// open gives the payload that one of the keys signed. A signature's keyid only narrows the keys that are tried.
func (e envelope) open(keys []PublicKey) (PublicKey, []byte, error) {
	payload := decodeBase64(e.Payload)
	signed := signedBytes(e.PayloadType, payload)
	for _, key := range keys {
		if len(key) != ed25519.PublicKeySize {
			continue
		}
		id := key.ID()
		for _, s := range e.Signatures {
			mayBeItsKey := s.KeyID == "" || s.KeyID == id
			if mayBeItsKey && ed25519.Verify(ed25519.PublicKey(key), signed, decodeBase64(s.Sig)) {
				return key, payload, nil
			}
		}
	}
	return nil, nil, ErrUntrusted
}

// decodeBase64 takes both alphabets, as the protocol asks. It gives nil for anything else, which no signature matches.
func decodeBase64(text string) []byte {
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		if data, err := encoding.Strict().DecodeString(text); err == nil {
			return data
		}
	}
	return nil
}
