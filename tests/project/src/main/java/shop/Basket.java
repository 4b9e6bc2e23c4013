package shop;

import java.util.List;
import java.util.ResourceBundle;

public class Basket {
    private final List<Integer> prices;

    public Basket(List<Integer> prices) { this.prices = prices; }

    public String total() {
        return prices.stream().mapToInt(price -> price).sum() + " " + ResourceBundle.getBundle("shop").getString("currency");
    }
}
