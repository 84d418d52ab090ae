// What the page shows is kept in its address, so that a link or the Back button brings it back.

export const inAddress = () => new URLSearchParams(location.hash.slice(1));

// The address with some changes. Null takes a key out.
export function addressWith(changes) {
  const keys = inAddress();
  for (const [key, value] of Object.entries(changes)) {
    if (value === null) keys.delete(key);
    else keys.set(key, value);
  }
  return `#${keys}`;
}

export function go(changes) {
  location.hash = addressWith(changes);
}
