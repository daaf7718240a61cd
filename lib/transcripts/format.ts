/** What one line of a transcript says about a delivery. `provisional` is a receipt that a later line may still undo. */
export type Sighting = "found" | "provisional" | "missed";

/** Returns a reader for one delivery. It is given each complete line after the claim's offset, in order. */
export type Format = (deliveryId: string) => (line: string) => Sighting | undefined;
