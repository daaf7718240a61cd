/**
 * What one line of a transcript says about a delivery.
 * - `provisional` is a receipt that a later line may still undo.
 * - `passed`: the model has spoken without it. That shows that the transcript is still written in the format that we know.
 * - `missed`: no receipt can come any more.
 */
export type Sighting = "found" | "provisional" | "passed" | "missed";

/**
 * Returns a reader for one delivery. The reader is given each line after the claim's offset, in order, and throws if the
 * transcript is no longer in the format that it knows.
 */
export type Format = (deliveryId: string) => (line: string) => Sighting | undefined;

export function unknownEntry(kind: unknown): Error {
  return new Error(`its transcript has the mail in an entry of an unknown kind, ${JSON.stringify(kind ?? "")}`);
}
